"""The bound on the machine's errors, and the plan for reaching it."""
