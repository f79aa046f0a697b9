from click.testing import CliRunner

from lwcgen.cli.main import main


def lwcgen(*arguments, status=0):
    """Runs the command in this process. Anything that would print a traceback is raised."""
    result = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
