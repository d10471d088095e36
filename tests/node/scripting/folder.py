import textwrap


class Folder:
    def __init__(self, path):
        self.path = path
        path.mkdir()

    def write(self, name, body):
        """The body starts on line 3."""
        header = "from node.scripting import *\nscript = Script()\n"
        (self.path / f"{name}.py").write_text(header + textwrap.dedent(body).lstrip("\n"))

    def write_bot(self, name, statement):
        """The statement is on line 5."""
        self.write(name, f"@script.bot\ndef play(sight):\n    {statement}\n")
