"""Jobs for Abaqus and CalculiX."""
