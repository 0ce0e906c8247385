"""Declarations that are long enough to repay a shared prefix, and few enough to compile at once."""

HEAVY = "".join(f"int {'x' * 2000}{i}(int, long, char);\n" for i in range(560))
HEAVY += "int heavy_function(void);\n"
