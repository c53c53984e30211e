FROM docker.io/library/python:3.12-slim
ENV BACKEND=float16 BACKEND_VERSION=1.1.dev BACKEND_DEVICE=cpu
