#!/bin/sh
# The test of the documented TLS proxy is skipped without nginx. Debian's is only unpacked: installing it would start it.
command -v nginx >/dev/null || [ -x /usr/sbin/nginx ] || [ -x .tools/nginx/usr/sbin/nginx ] && exit 0
command -v apt-get >/dev/null || exit 0
mkdir -p .tools/nginx && cd .tools/nginx || exit 0
apt-get download -qq nginx 2>/dev/null || { apt-get update -qq && apt-get download -qq nginx; } 2>/dev/null
dpkg -x nginx_*.deb . || echo "nginx could not be fetched, so its test will be skipped"
