# From the repository's root: docker build -f docker/Dockerfile -t streamtar .
FROM python:3.11-slim AS build
COPY . /src
RUN sh /src/docker/install.sh /opt/streamtar

FROM python:3.11-slim
COPY --from=build /opt/streamtar /opt/streamtar
RUN install -d -o 10001 -g 10001 /data
USER 10001:10001
ENV STREAMTAR_HOST=0.0.0.0
ENV STREAMTAR_DATA_DIR=/data
ENV NUMBA_CACHE_DIR=/data/kernels
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["/opt/streamtar/bin/python", "/opt/streamtar/healthcheck.py"]
ENTRYPOINT ["sh", "/opt/streamtar/entrypoint.sh"]
CMD ["serve"]
