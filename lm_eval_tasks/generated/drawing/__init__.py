"""From a draft to its three diagrams: pose, marks, label placement and paint."""
