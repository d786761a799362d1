"""GRU and transformer surrogates: their data, training, tuning and export to ONNX.

Nothing is imported here, because only training needs torch.
"""
