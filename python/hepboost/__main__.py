from hepboost.cli import main

main()
