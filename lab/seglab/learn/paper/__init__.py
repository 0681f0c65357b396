"""The Synecdoche paper's discovery of Key Segments: CNN, Grad-CAM, DBSCAN and scoring."""
