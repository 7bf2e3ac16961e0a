from env500.cli import main

main()
