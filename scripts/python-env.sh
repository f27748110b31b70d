# Sourced by the other scripts: `python_env NAME PACKAGE...` puts a virtual environment with those
# packages first on PATH. It lives under target/, so nothing is installed elsewhere.
python_env() {
    local folder="$PWD/target/python/$1"
    shift
    [ -x "$folder/bin/pip" ] || python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check "$@"
    export PATH="$folder/bin:$PATH" PYTHONDONTWRITEBYTECODE=1
}
