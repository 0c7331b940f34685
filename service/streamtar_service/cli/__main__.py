import sys

from streamtar_service.cli import main

if __name__ == "__main__":
    sys.exit(main())
