ARG PYTHON=python:3.13.18-slim-trixie

FROM ${PYTHON} AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/wikifold UV_PYTHON_DOWNLOADS=never UV_NO_CACHE=1
WORKDIR /source
# The libraries first, so that a change to the code doesn't install them again.
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-dev --all-extras --no-install-project
COPY . .
RUN uv sync --frozen --no-dev --all-extras --no-editable

FROM ${PYTHON}
# git is for folders that are kept in a repository.
RUN apt-get update && apt-get install --yes --no-install-recommends git && rm -rf /var/lib/apt/lists/*
# A new volume takes its owner from the folder that it covers.
RUN useradd --uid 1000 --create-home wikifold \
    && install -d -m 700 -o wikifold -g wikifold /data /data/home /data/cache /backups
COPY --from=build /opt/wikifold /opt/wikifold
ENV PATH=/opt/wikifold/bin:$PATH WIKIFOLD_HOME=/data/home WIKIFOLD_CACHE=/data/cache WIKIFOLD_BACKUP_DIR=/backups
USER 1000:1000
WORKDIR /data
EXPOSE 8764
CMD ["wikifold", "serve", "--host", "0.0.0.0"]
