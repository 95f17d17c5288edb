FROM python:3.14.8-slim-trixie AS base

FROM base AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/gaze && /opt/gaze/bin/pip install --no-cache-dir --constraint configs/constraints.txt .

FROM base
COPY --from=build /opt/gaze /opt/gaze
# Off loopback the server needs a token: set GAZE_STREAMER_TOKEN, or it makes one and prints it.
ENV PATH=/opt/gaze/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    ORT_DISABLE_TELEMETRY=1 \
    GAZE_STREAMER_HOST=0.0.0.0
USER 10001:10001
EXPOSE 8765
HEALTHCHECK --interval=10s --timeout=5s --start-period=15s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8765); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
ENTRYPOINT ["gaze-streamer"]
CMD ["serve"]
