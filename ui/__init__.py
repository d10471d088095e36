"""The command line, the web server and its pages."""

VERSION = "0.1.0"
