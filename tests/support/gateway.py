"""A gRPC gateway on loopback that demands TLS and an API key, as a hosted Temporal does, in front of a real server."""

import datetime
from concurrent.futures import ThreadPoolExecutor

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SERVER_NAME = "temporal.test"
API_KEY = "a-key-for-the-gateway"


def write_certificates(folder):
    """ca.pem, and signed by it server.pem and client.pem, each with its .key."""
    start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=1)
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "server", "client")}
    for name, key in keys.items():
        subject, issuer = (x509.Name.from_rfc4514_string(f"CN={one}") for one in (name, "ca"))
        certificate = (
            x509.CertificateBuilder(
                issuer,
                subject,
                key.public_key(),
                x509.random_serial_number(),
                start,
                start + datetime.timedelta(days=2),
            )
            .add_extension(x509.BasicConstraints(ca=name == "ca", path_length=None), critical=True)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
            .sign(keys["ca"], hashes.SHA256())
        )
        pem = serialization.Encoding.PEM
        (folder / f"{name}.pem").write_bytes(certificate.public_bytes(pem))
        (folder / f"{name}.key").write_bytes(
            key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        )


class Gateway(grpc.GenericRpcHandler):
    """At `address` it wants the key; at `mutual_address`, a client certificate as well."""

    def __init__(self, upstream, folder):
        write_certificates(folder)
        self._upstream = grpc.insecure_channel(upstream, [("grpc.enable_http_proxy", 0)])
        self._server = grpc.server(ThreadPoolExecutor(64), [self])
        own = [((folder / "server.key").read_bytes(), (folder / "server.pem").read_bytes())]
        plain = grpc.ssl_server_credentials(own)
        mutual = grpc.ssl_server_credentials(own, (folder / "ca.pem").read_bytes(), require_client_auth=True)
        self.address, self.mutual_address = (
            f"127.0.0.1:{self._server.add_secure_port('127.0.0.1:0', credentials)}" for credentials in (plain, mutual)
        )

    def __enter__(self):
        self._server.start()
        return self

    def __exit__(self, *_):
        self._server.stop(0).wait()
        self._upstream.close()

    def service(self, details):
        def forward(request, context):
            headers = dict(details.invocation_metadata)
            if headers.pop("authorization", "") != f"Bearer {API_KEY}":
                context.abort(grpc.StatusCode.UNAUTHENTICATED, "Request unauthorized.")
            call = self._upstream.unary_unary(details.method).future(
                request, min(context.time_remaining(), 120), list(headers.items())
            )
            context.add_callback(call.cancel)
            try:
                return call.result()
            except grpc.RpcError as error:
                context.set_trailing_metadata(error.trailing_metadata())
                context.abort(error.code(), error.details())

        return grpc.unary_unary_rpc_method_handler(forward)
