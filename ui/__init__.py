"""The command line, the web server and its pages."""
