"""Jobs for Abaqus, CalculiX and code_aster."""
