FROM docker.io/library/python:3.12-slim
ENV BACKEND=float32 BACKEND_VERSION=1.0 BACKEND_DEVICE=cpu
