import sys

from relay import extras


def main() -> None:
    if advice := extras.missing("cli", "The `relay` command"):
        sys.exit(advice)
    from relay.cli.main import main as run

    run()


if __name__ == "__main__":
    main()
