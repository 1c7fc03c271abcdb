"""Shows that one function does not refine another: runs both along concrete paths, and shrinks the inputs."""
