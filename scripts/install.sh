#!/bin/sh
# Installs .venv for `make`: install.sh UV demo|tests. docs/getting-started.md lists what each platform gets.
set -e
uv=$1 purpose=$2

stop() {
    echo "$1" >&2
    exit 1
}

# Left to itself uv may take a Python for which ONNX Runtime, which runs the embedding model, has no wheels.
case $(uname -s) in
    MINGW* | MSYS* | CYGWIN*) stop "On Windows, run make in WSL, or install without it: see docs/getting-started.md." ;;
    Darwin) preferred='>=3.11,<3.14' ;;
    *) preferred='>=3.11,<3.15' ;;
esac
if [ -z "$UV_PYTHON" ] &&
    { "$uv" python find --quiet "$preferred" || "$uv" python install --no-bin "$preferred"; } >/dev/null 2>&1; then
    export UV_PYTHON="$preferred"
fi

# A marker can't tell Alpine from another Linux, nor an old macOS from a new one. A dry run can.
plan=$("$uv" sync --frozen --dry-run --no-dev 2>&1) || case $plan in
    *onnxruntime*) without_runtime='--no-install-package fastembed --no-install-package onnxruntime' ;;
    *) stop "$plan" ;;
esac

if [ "$purpose" = demo ]; then
    exec "$uv" sync --quiet --frozen --inexact --no-dev $without_runtime
fi

needs="The tests need ONNX Runtime, so Python 3.11 to 3.14 on a Linux with glibc (not Alpine), or 3.11 to 3.13 on
macOS 13 or later. Install such a Python, and unset UV_PYTHON if it names another. \`make demo\` works here as it is."
[ -z "$without_runtime" ] || stop "$needs"
# Compiling every library takes seconds even when nothing has changed. Python compiles what it imports.
"$uv" sync --quiet --frozen --no-compile-bytecode
"$uv" pip show --quiet --python .venv onnxruntime || stop "$needs"
