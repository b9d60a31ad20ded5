"""`harness:STOCK_MODEL`: any model that lm-eval knows, as one of our engines."""
