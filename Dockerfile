# `episodic serve`, for a NAS. references/console.md says how to run it.
FROM python:3.11-slim

ENV EPISODIC_HOME=/data EPISODIC_PYTHON=/opt/venv/bin/python HOME=/data

COPY requirements.txt /app/
RUN python -m venv /opt/venv && /opt/venv/bin/pip install --no-cache-dir -r /app/requirements.txt

COPY . /app/
# compose.yaml runs it as whoever owns the store, so any user must be able to read the code and begin in the volume.
RUN chmod -R a+rX /app && chmod a+x /app/bin/episodic && /opt/venv/bin/python -m compileall -q /app && install -d -m 1777 /data

USER 1000:1000
VOLUME /data
EXPOSE 8900
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s CMD ["/opt/venv/bin/python", "-Ic", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8900); c.request('GET', '/health'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["/app/bin/episodic"]
CMD ["serve", "--host", "0.0.0.0"]
