from lope.cli import main

main()
