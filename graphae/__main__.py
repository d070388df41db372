from graphae.cli import main

main()
