// Workers, the thread pool and a server on loopback, all at once.
"use strict";
const crypto = require("crypto");
const http = require("http");
const { promisify } = require("util");
const { Worker, isMainThread, parentPort } = require("worker_threads");
const zlib = require("zlib");

function runWorker() {
  return new Promise((resolve) => new Worker(__filename).on("message", resolve));
}

function hashAndPack(_, index) {
  return promisify(crypto.pbkdf2)(`a${index}`, "s", 5000, 8, "sha256").then(promisify(zlib.gzip));
}

function askOwnServer() {
  return new Promise((resolve) => {
    const server = http.createServer((_, response) => response.end("ok"));
    server.listen(0, "127.0.0.1", () => {
      const address = { host: "127.0.0.1", port: server.address().port, agent: false };
      http.get(address, (reply) => reply.on("data", (data) => server.close(() => resolve(data))));
    });
  });
}

async function main() {
  const counts = await Promise.all([1, 2, 3].map(runWorker));
  const packed = await Promise.all(Array.from({ length: 16 }, hashAndPack));
  console.log(counts, packed.length, String(await askOwnServer()));
}

if (isMainThread) {
  main();
} else {
  parentPort.postMessage(Array.from({ length: 1e6 }, (_, i) => ({ i })).length);
}
