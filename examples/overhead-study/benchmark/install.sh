# Stands in for `poetry install`: makes .venv, with the library and one environment's framework.
set -e
python3 -m venv --without-pip .venv
cp check_shapes.py "benchmark/environments/$1/framework.py" .venv/lib/python*/site-packages/
