"""MathVista: mathematics in charts, diagrams and photographs."""
