"""The transformer study: at which M a trained model leaves dMMSE for ridge."""
