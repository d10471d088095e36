"""The command line, the web server and its pages."""

VERSION = "0.2.0"
