#!/usr/bin/env bash
# Runs one workload of real software in the current folder, which must be empty. What it prints is the
# same on every run. Usage: workloads.sh BUILD NAME, or workloads.sh alone for the names.
set -euo pipefail
here=$(dirname "$(realpath "$0")")

numbers() { seq 1500000 >numbers; }

free_port() {
  /usr/bin/python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# Starts a server, and waits until it listens on $port.
start() {
  "$@" >&2 &
  server=$!
  trap 'kill "$server"' EXIT
  until (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do
    kill -0 "$server"
    sleep 0.05
  done
}

stop() {
  trap - EXIT
  kill "-${1:-TERM}" "$server"
  wait "$server" || echo "the server ended with $?"
}

load_http() {
  ab -q -n 3000 -c 8 "http://127.0.0.1:$port/page.html" | grep -E '^(Complete|Failed|Non-2xx)'
}

make_page() {
  cat >page.html <<'PAGE'
<!doctype html><p id="sum"></p><canvas id="picture"></canvas>
<script>
  picture.getContext("2d").fillRect(0, 0, 99, 99);
  sum.textContent = Array.from({ length: 1e6 }, (_, i) => i).reduce((a, b) => a + b);
</script>
PAGE
}

start_nginx() {
  make_page
  cat >nginx.conf <<CONFIG
daemon off; user $(id -un); worker_processes 2; pid nginx.pid; thread_pool files threads=4; events {}
http {
  access_log off; client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;
  uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:$port; root .; aio threads=files; }
}
CONFIG
  start /usr/sbin/nginx -p "$PWD" -e stderr -c nginx.conf
}

make_clip() {
  ffmpeg -v error -f lavfi -i testsrc=duration=2:size=320x240 -f lavfi -i sine=duration=2 "$@"
}

# Prints the verdicts of GLib's installed tests, without comments on whether a race came about.
glib_tests() {
  local name
  for name in "$@"; do
    "/usr/libexec/installed-tests/glib/$name" | grep -oE '^(ok|not ok|Bail)( [^ #]+)*'
  done
}

echo_service() {
  start "$build/tests/software/$1" serve "$port"
  "$build/tests/software/$1" call "$port" 200
  stop
}

run_pigz() { numbers && pigz -p 4 -n <numbers | pigz -d | cksum; }
run_pbzip2() { numbers && pbzip2 -p4 -c numbers | pbzip2 -p4 -d | cksum; }
run_lbzip2() { numbers && lbzip2 -n 4 -c numbers | lbzip2 -n 4 -d | cksum; }
run_plzip() { numbers && plzip -0 -n 4 -c numbers | plzip -n 4 -d | cksum; }
run_xz() { numbers && xz -T4 -0 -c numbers | xz -T4 -d | cksum; }
run_zstd() { numbers && zstd -T4 -B1M -c numbers | zstd -d | cksum; }
run_7zip() { numbers && 7z a -mmt=4 -mx=1 numbers.7z numbers >&2 && 7z x -so numbers.7z | cksum; }
run_sort() { numbers && sort --parallel=4 -S 200M numbers | cksum; }
run_ripgrep() { rg -j 4 -c pthread_mutex /usr/include/c++ | sort | cksum; }
run_node() { node "$here/node_workers.js"; }
run_grpc() { echo_service grpc_echo; }
run_poco() { echo_service poco_echo; }
run_glib-threads() { glib_tests threadtests thread-pool asyncqueue mainloop once onceinit rwlock; }
run_glib-io() { glib_tests task contexts cancellable gsubprocess socket-service; }
run_glib-dbus() { glib_tests gdbus-export gdbus-peer gdbus-proxy-threads gdbus-connection-flush; }

run_git() {
  git init -q first
  cp -r /usr/include/c++ first
  git -C first add .
  git -C first -c user.name=test -c user.email=test@localhost commit -qm "Add the headers"
  git -C first -c pack.threads=4 gc -q
  git -c pack.threads=4 -c checkout.workers=4 clone -q "file://$PWD/first" second
  git -C second grep --threads 4 -c mutex | cksum
}

run_mold() {
  echo '#include <iostream>
    int main() { std::cout << "linked"; }' | g++ -x c++ -static -fuse-ld=mold -o linked -
  nm linked | grep -ci ' t main$'
}

run_ffmpeg() {
  make_clip -c:v libx264 -threads 4 clip.mkv
  ffmpeg -v error -threads 4 -i clip.mkv -filter_threads 4 -vf scale=160:120 -f framecrc - | wc -l
}

run_gstreamer() {
  export GST_REGISTRY=$PWD/registry
  make_clip -c:v libvpx -c:a libvorbis clip.webm
  gst-launch-1.0 playbin "uri=file://$PWD/clip.webm" video-sink=fakesink audio-sink=fakesink |
    grep -c EOS
}

run_imagemagick() {
  convert -limit thread 4 -size 900x900 gradient:red-blue -blur 0x3 -rotate 30 rgb:- | cksum
}

run_vips() {
  export VIPS_CONCURRENCY=4
  vips zone zone.v 2000 2000
  vips gaussblur zone.v blurred.tif 2
  vipsheader -f width blurred.tif
}

run_chromium() {
  local as_root=()
  ((EUID != 0)) || as_root=(--no-sandbox)
  start_nginx
  # It is kept from every host but this one.
  chromium --headless "${as_root[@]}" --disable-gpu --user-data-dir=profile --no-proxy-server \
    --no-first-run --disable-quic --disable-component-update --disable-sync \
    --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND, EXCLUDE 127.0.0.1' \
    --dump-dom "http://127.0.0.1:$port/page.html" | grep -o '<p id.*</p>'
  stop
}

run_nginx() { start_nginx && load_http && stop; }

run_apache() {
  make_page
  cat >httpd.conf <<CONFIG
LoadModule mpm_event_module /usr/lib/apache2/modules/mod_mpm_event.so
LoadModule authz_core_module /usr/lib/apache2/modules/mod_authz_core.so
Listen 127.0.0.1:$port
ServerName localhost
PidFile httpd.pid
ErrorLog errors
DocumentRoot .
CONFIG
  ((EUID != 0)) || printf 'User nobody\nGroup nogroup\n' >>httpd.conf
  start setsid /usr/sbin/apache2 -d "$PWD" -f httpd.conf -D FOREGROUND
  load_http
  stop
}

run_haproxy() {
  cat >haproxy.cfg <<CONFIG
global
  nbthread 4
frontend page
  mode http
  timeout client 30s
  bind 127.0.0.1:$port
  http-request return status 200 content-type text/plain string hello
CONFIG
  start /usr/sbin/haproxy -db -f haproxy.cfg
  load_http
  stop USR1
}

run_redis() {
  start redis-server --bind 127.0.0.1 --port "$port" --appendonly yes --io-threads 2 \
    --auto-aof-rewrite-min-size 1mb
  redis-benchmark -p "$port" -n 20000 -t incr,lpush -q >&2
  redis-cli -p "$port" llen mylist
  redis-cli -p "$port" flushall async
  stop
}

run_memcached() {
  start memcached -u "$(id -un)" -l 127.0.0.1 -p "$port" -t 4 -m 8
  /usr/bin/python3 "$here/memcached_load.py" "$port"
  stop
}

run_mariadb() {
  local options=(--no-defaults "--datadir=$PWD/data" "--user=$(id -un)" --innodb-log-file-size=8M)
  local client=(--no-defaults -h 127.0.0.1 -P "$port")
  mariadb-install-db "${options[@]}" --skip-name-resolve >&2
  start /usr/sbin/mariadbd "${options[@]}" --bind-address=127.0.0.1 "--port=$port" \
    "--socket=$PWD/socket" --skip-grant-tables
  mariadb-slap "${client[@]}" --concurrency=8 --number-of-queries=2000 --auto-generate-sql \
    --auto-generate-sql-add-autoincrement --auto-generate-sql-load-type=mixed --engine=innodb >&2
  mariadb "${client[@]}" -e 'select sum(seq) from mysql.seq_1_to_100000'
  stop
}

run_postgresql() {
  local programs as_user=()
  programs=$(pg_config --bindir)
  ((EUID != 0)) || as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
  mkdir -m 777 database
  "${as_user[@]}" "$programs/initdb" -N -U postgres database/data >&2
  start "${as_user[@]}" "$programs/postgres" -D database/data -h 127.0.0.1 -p "$port" -k '' -F
  export PGHOST=127.0.0.1 PGPORT=$port PGUSER=postgres
  until "$programs/pg_isready" -q; do sleep 0.05; done
  "$programs/pgbench" -i -q
  "$programs/pgbench" -c 4 -j 2 -t 300 | grep 'actually processed'
  stop INT
}

run_rocksdb() {
  db_bench --db=db --benchmarks=fillrandom,readwhilewriting,compact --num=20000 --threads=3 \
    --write_buffer_size=200000 | grep -c 'micros/op'
}

run_python() {
  /usr/bin/python3 - <<'PROGRAM'
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
for executor in ThreadPoolExecutor, ProcessPoolExecutor:
    with executor(4) as pool:
        print(sum(pool.map(sum, map(range, range(2000)))))
PROGRAM
}

run_ruby() {
  ruby -e 'jobs = SizedQueue.new(8); lock = Mutex.new; total = 0
    workers = 4.times.map { Thread.new { while (n = jobs.pop) do lock.synchronize { total += n } end } }
    20_000.times { |n| jobs << n }; jobs.close; workers.each(&:join); puts total'
}

run_java() {
  cat >Sum.java <<'PROGRAM'
class Sum {
  public static void main(String[] arguments) {
    long total = 0;
    for (int round = 0; round < 100; ++round) {
      total += java.util.stream.IntStream.range(0, 20000).parallel().mapToObj(Integer::toString)
          .mapToInt(String::length).sum();
      if (round % 25 == 0) System.gc();
    }
    System.out.println(total);
  }
}
PROGRAM
  java Sum.java
}

if (($# == 0)); then
  compgen -A function run_ | sed 's/^run_//'
else
  build=$1 port=$(free_port)
  export HOME=$PWD
  "run_$2"
fi
