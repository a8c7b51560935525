"""Fetching a published model from a stand-in for the hub."""

import os
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

SCRIPT = """
import os, transformers.modeling_utils
from rejoinder import InputError
from rejoinder.neural import hub

transformers.modeling_utils.auto_conversion = lambda *_, **__: print("It asked for a conversion.")
try:
    hub.fetch("team/model", "encoder", "AutoModel", ["bert"])
except InputError as error:
    print(error, os.environ.get("DISABLE_SAFETENSORS_CONVERSION"))
"""


def test_a_model_without_safetensors_is_refused_and_not_converted(tiny_encoder, tmp_path):
    class Hub(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            name = path.rpartition("/")[2]
            return f"{tiny_encoder}/{name if name.endswith('.json') else 'missing'}"

        def end_headers(self):
            self.send_header("X-Repo-Commit", "0" * 40)
            self.send_header("ETag", self.path.rpartition("/")[2].encode().hex())
            self.send_header("X-Error-Code", "EntryNotFound")  # It is read only with a 404.
            super().end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        own = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": str(tmp_path)}
        own |= {"HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0", "NO_PROXY": "127.0.0.1"}
        environment = os.environ | own | {"DISABLE_SAFETENSORS_CONVERSION": "0"}
        done = subprocess.run(
            [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True
        )
        server.shutdown()
    assert "does not appear to have a file named model.safetensors" in done.stdout, done.stderr
    assert "conversion" not in done.stdout and done.stdout.endswith(" 0\n")
