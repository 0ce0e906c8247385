from kninja._program import main

main()
