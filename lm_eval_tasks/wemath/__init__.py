"""We-Math: problems that are also asked step by step, and scored as groups."""
