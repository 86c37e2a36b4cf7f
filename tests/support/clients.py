"""The real Claude Code and Codex, pinned by tests/environment, pointed at the loopback model."""

import shutil
import sys
from pathlib import Path

BIN = Path(sys.prefix) / "node_modules/.bin"


def provider_arguments(model):
    provider = (
        f'{{name="mock",base_url="{model.url}/v1",env_key="MOCK_KEY",request_max_retries=0,stream_max_retries=0}}'
    )
    return ["-c", "model_provider=mock", "-c", f"model_providers.mock={provider}"]


def install_clients(machine, model):
    """Puts `claude` and `codex` on the machine's PATH, logged in to the mock, with telemetry off."""
    scratch = machine.home / "tmp"
    scratch.mkdir(mode=0o700, exist_ok=True)
    (machine.home / ".codex").mkdir(exist_ok=True)
    (machine.home / ".codex/config.toml").write_text(
        'model_provider = "mock"\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n'
        f'[model_providers.mock]\nname = "mock"\nbase_url = "{model.url}/v1"\nenv_key = "MOCK_KEY"\n'
        "request_max_retries = 0\nstream_max_retries = 0\n"
    )
    machine.env |= {
        "PATH": f"{BIN}:{Path(shutil.which('node')).parent}:{machine.env['PATH']}",
        "TMPDIR": str(scratch),
        "XDG_RUNTIME_DIR": str(scratch),
        "CLAUDE_CODE_TMPDIR": str(scratch),
        "ANTHROPIC_BASE_URL": model.url,
        "ANTHROPIC_API_KEY": "mock",
        "MOCK_KEY": "mock",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
