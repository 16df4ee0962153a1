FROM python:3.14.8-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY migrations migrations
COPY service service
COPY theta theta
RUN python -m venv /opt/theta
RUN /opt/theta/bin/pip install --no-cache-dir --constraint constraints.txt '.[cluster]'

FROM python:3.14.8-slim-bookworm
RUN useradd --system --uid 10001 theta && install -d -o theta -m 700 /data
COPY --from=build /opt/theta /opt/theta
ENV PATH=/opt/theta/bin:$PATH THETA_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["theta", "serve", "--host", "0.0.0.0"]
