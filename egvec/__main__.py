from egvec.cli import main

main()
