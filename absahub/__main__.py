from absahub.cli import main

main()
