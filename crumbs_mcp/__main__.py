"""`python -m crumbs_mcp`, which is `crumbs`."""

from crumbs_mcp._cli.main import main

main(prog_name="crumbs")
