# shellcheck shell=bash
# Sourced by scripts that need real components. Servers listen on loopback, keep their data in a
# scratch folder, and end with the script.

scratch=$(mktemp -d)
chmod 755 "$scratch"
servers=()
stop_servers() {
  if ((${#servers[@]})); then
    kill "${servers[@]}" || true
    wait "${servers[@]}" || true
  fi
  rm -rf "$scratch"
}
trap stop_servers EXIT

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs the Debian packages that are missing.
need() {
  local package missing=()
  for package in "$@"; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  if ((${#missing[@]})); then
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
  fi
}

# Prints the Python of a virtual environment that has these packages.
python_with() {
  local home=$1
  shift
  if [ "$(cat "$home/ready" 2>/dev/null)" != "$*" ]; then
    python3 -m venv "$home" && "$home/bin/pip" install --quiet "$@" >&2 && echo "$*" >"$home/ready" || return
  fi
  echo "$home/bin/python"
}

# Prints the folder with the programs of an environment that has these packages of conda-forge's.
conda_with() {
  local home=$1
  shift
  if [ "$(cat "$home/ready" 2>/dev/null)" != "$*" ]; then
    rm -rf "$home" && micromamba create -y -q -p "$home" -c conda-forge "$@" >&2 && echo "$*" >"$home/ready" || return
  fi
  echo "$home/bin"
}

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# Runs a command until it succeeds, and shows the log if it never does.
await() {
  local log=$1
  shift
  for _ in {1..300}; do
    if "$@" >/dev/null 2>&1; then return; fi
    sleep 0.2
  done
  cat "$log" >&2
  return 1
}

# Each has the database `shop` and the user `replay`. MariaDB has a certificate for 127.0.0.1, and
# PostgreSQL the one that Debian gives it.
start_databases() {
  need mariadb-server mariadb-client postgresql openssl ssl-cert
  local bin
  data=$scratch/databases password='p@ss:w/rd' as=()
  mkdir "$data"
  export STOCK_POSTGRES_CA=/etc/ssl/certs/ssl-cert-snakeoil.pem
  as_root cat /etc/ssl/private/ssl-cert-snakeoil.key | install -m 600 /dev/stdin "$data/stock.key"
  export DATABASE_CERTIFICATE=$data/certificate.pem
  openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -keyout "$data/key.pem" -out "$DATABASE_CERTIFICATE" \
    -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE 2>/dev/null
  echo "$password" >"$data/password"
  cat >"$data/init.sql" <<SQL
CREATE DATABASE shop CHARACTER SET utf8mb4;
CREATE USER replay@'127.0.0.1' IDENTIFIED BY '$password';
GRANT ALL ON shop.* TO replay@'127.0.0.1';
SQL
  # Neither server runs as root.
  if ((EUID == 0)); then
    chown -R nobody "$data"
    as=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
  fi
  as+=(env --chdir="$data")

  MYSQL_TCP_PORT=$(free_port)
  export MYSQL_TCP_PORT
  "${as[@]}" mariadb-install-db --no-defaults --datadir="$data/mysql" --skip-test-db >/dev/null
  "${as[@]}" /usr/sbin/mariadbd --no-defaults --datadir="$data/mysql" --socket="$data/mysql.socket" --skip-name-resolve \
    --bind-address=127.0.0.1 --port="$MYSQL_TCP_PORT" --init-file="$data/init.sql" --innodb-buffer-pool-size=512M \
    --ssl-cert="$DATABASE_CERTIFICATE" --ssl-key="$data/key.pem" >"$scratch/mysql.log" 2>&1 &
  servers+=($!)

  PGPORT=$(free_port)
  export PGPORT
  bin=$(find /usr/lib/postgresql -maxdepth 2 -name bin | sort -V | tail -n 1)
  "${as[@]}" "$bin/initdb" --no-sync -U replay --pwfile="$data/password" -A scram-sha-256 -E UTF8 --locale=C "$data/postgres" >/dev/null
  "${as[@]}" "$bin/postgres" -D "$data/postgres" -h 127.0.0.1 -p "$PGPORT" -k "" -F -c ssl=on \
    -c ssl_cert_file="$STOCK_POSTGRES_CA" -c ssl_key_file="$data/stock.key" >"$scratch/postgres.log" 2>&1 &
  servers+=($!)

  await "$scratch/mysql.log" mariadb --no-defaults -h127.0.0.1 -P"$MYSQL_TCP_PORT" -ureplay -p"$password" shop -e ''
  await "$scratch/postgres.log" env PGPASSWORD="$password" createdb -h 127.0.0.1 -U replay shop
}

# After start_databases: PgBouncer, lending its one connection to PostgreSQL a transaction at a time.
start_pooler() {
  need pgbouncer
  PGBOUNCER_PORT=$(free_port)
  export PGBOUNCER_PORT
  echo "\"replay\" \"$password\"" >"$data/users"
  cat >"$data/pgbouncer.ini" <<CONF
[databases]
shop = host=127.0.0.1 port=$PGPORT
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = $PGBOUNCER_PORT
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 1
CONF
  "${as[@]}" /usr/sbin/pgbouncer pgbouncer.ini >"$scratch/pgbouncer.log" 2>&1 &
  servers+=($!)
  await "$scratch/pgbouncer.log" env PGPASSWORD="$password" psql -X -h 127.0.0.1 -p "$PGBOUNCER_PORT" -U replay shop -c 'SELECT 1'
}

# After start_databases: MySQL itself, which Debian lacks, with the certificates that it makes.
start_stock_mysql() {
  local programs server
  programs=$(conda_with "$PWD/target/mysql" mysql-server)
  STOCK_MYSQL_PORT=$(free_port)
  export STOCK_MYSQL_PORT STOCK_MYSQL_CA=$scratch/stock/ca.pem
  server=("$programs/mysqld" --no-defaults --user="$(id -un)" --datadir="$scratch/stock")
  "${server[@]}" --initialize-insecure >"$scratch/stock.log" 2>&1
  "${server[@]}" --socket="$scratch/stock.socket" --mysqlx=OFF --skip-name-resolve --bind-address=127.0.0.1 \
    --port="$STOCK_MYSQL_PORT" --init-file="$data/init.sql" >"$scratch/stock.log" 2>&1 &
  servers+=($!)
  await "$scratch/stock.log" grep -q 'ready for connections' "$scratch/stock.log"
}

# An nginx that reads each request, answers 200 and keeps nothing, as a benchmark of senders needs.
start_sink() {
  need nginx-light curl
  local port
  port=$(free_port)
  export SINK_URL=http://127.0.0.1:$port/sa
  cat >"$scratch/nginx.conf" <<CONF
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off; keepalive_requests 1000000;
  $(printf '%s_temp_path .;' client_body proxy fastcgi uwsgi scgi)
  server { listen 127.0.0.1:$port; return 200; }
}
CONF
  /usr/sbin/nginx -p "$scratch" -c nginx.conf -e "$scratch/nginx.log" &
  servers+=($!)
  await "$scratch/nginx.log" curl --noproxy '*' --fail "$SINK_URL"
}

# Compiles fixtures/java into $JARS: a folder that has Jackson too, and a JAR without the vendor's interfaces.
build_jars() {
  need libjackson2-databind-java
  command -v javac >/dev/null || need default-jdk-headless
  export JARS=$scratch/jars
  mkdir -p "$JARS/whole"
  cp /usr/share/java/jackson-{core,databind,annotations}.jar "$JARS/whole"
  javac -encoding UTF-8 -cp "$JARS/whole/*" -d "$scratch/classes" fixtures/java/*.java
  jar cf "$JARS/whole/fixture.jar" -C "$scratch/classes" com
  jar cf "$JARS/bare.jar" -C "$scratch/classes" com/example
}

install_sdks() {
  command -v npm >/dev/null || need nodejs npm
  SDK_PYTHON=$(python_with "$PWD/target/clients/venv" SensorsAnalyticsSDK)
  npm install --silent --prefix target/clients sa-sdk-node
  export SDK_PYTHON NODE_PATH=$PWD/target/clients/node_modules
}
