"""`python -m taktline`."""

from taktline.cli import main

main()
