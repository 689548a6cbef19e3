# Build from the repository's root: docker build -f docker/Dockerfile -t pagehound .
FROM python:3.11-slim-bookworm AS build

RUN python -m venv /opt/venv
WORKDIR /source
COPY . .
# The recognition models come inside the rapidocr wheel.
RUN /opt/venv/bin/pip install --no-cache-dir --constraint constraints.txt .


FROM python:3.11-slim-bookworm

# 999 is also the user of Redis's image, so that both can read the private secrets volume.
# A new named volume takes the mode of the folder on which it is mounted. These folders can be
# written by whichever user the container is given.
RUN groupadd --system --gid 999 pagehound \
    && useradd --system --uid 999 --gid 999 --no-create-home pagehound \
    && install -d -m 1777 -o pagehound -g pagehound /data /blobs /secrets
COPY --from=build /opt/venv /opt/venv
COPY docker/*.py /opt/pagehound/

ENV PATH=/opt/venv/bin:$PATH
ENV PAGEHOUND_DATA_DIR=/data
ENV PAGEHOUND_HOST=0.0.0.0
ENV PAGEHOUND_PORT=8000

RUN --network=none ["python", "/opt/pagehound/compile_kernels.py"]
USER 999:999
# Python keeps temporary files in the working folder if /tmp cannot be written.
WORKDIR /data

EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=3m CMD ["python", "/opt/pagehound/check_health.py"]
CMD ["pagehound", "serve"]
