"""Phoenix's own command line, less its gRPC listener. This runs only in the child process.

That listener binds every interface whatever PHOENIX_HOST says, and spans arrive over HTTP anyway.
"""

if __name__ == "__main__":
    from phoenix.server.grpc_server import GrpcServer
    from phoenix.server.main import main

    async def _stay_closed(self: object) -> None:
        return None

    GrpcServer.__aenter__ = _stay_closed
    main()
