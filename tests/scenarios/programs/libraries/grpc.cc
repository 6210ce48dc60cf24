// A gRPC server with one open stream, from a client in the same process.
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/method_handler.h>
#include <grpcpp/support/sync_stream.h>

#include "tests/scenarios/programs/libraries/calls.h"

namespace {

using grpc::ByteBuffer;
using Stream = grpc::ServerReaderWriter<ByteBuffer, ByteBuffer>;

constexpr char kMethod[] = "/test.Feed/Exchange";
constexpr auto kBothWays = grpc::internal::RpcMethod::BIDI_STREAMING;

// What protoc would generate.
struct Feed : grpc::Service {
  explicit Feed(void (*handler)(Stream*)) {
    AddMethod(new grpc::internal::RpcServiceMethod(
        kMethod, kBothWays,
        new grpc::internal::BidiStreamingHandler<Feed, ByteBuffer, ByteBuffer>(
            [handler](Feed*, grpc::ServerContext*, Stream* stream) {
              handler(stream);
              return grpc::Status::OK;
            },
            this)));
  }
};

VISIBLE void ReadFeed(Stream* stream) {
  is_in_callback = true;
  for (ByteBuffer message; stream->Read(&message);) continue;
}

void Serve(void (*handler)(Stream*), void (*then)(grpc::Server&)) {
  Feed feed(handler);
  const std::string address = "unix:feed";
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort(address, grpc::InsecureServerCredentials())
                          .RegisterService(&feed)
                          .BuildAndStart();
  const auto channel = grpc::CreateChannel(address, grpc::InsecureChannelCredentials());
  grpc::ClientContext context;
  const std::unique_ptr<grpc::ClientReaderWriter<ByteBuffer, ByteBuffer>> stream(
      grpc::internal::ClientReaderWriterFactory<ByteBuffer, ByteBuffer>::Create(
          channel.get(), grpc::internal::RpcMethod(kMethod, kBothWays), &context));
  AwaitCallback();
  then(*server);
}

VISIBLE void StopServer(grpc::Server& server) { server.Shutdown(); }

SCENARIO(shutdown_with_quiet_stream) { Serve(ReadFeed, StopServer); }

SCENARIO(shutdown_under_lock) {
  HoldState();
  Serve([](Stream*) { UpdateState(); }, StopServer);
}

SCENARIO(shutdown_with_slow_handler) {
  Serve([](Stream*) { WorkSlowly(); }, StopServer);
}

SCENARIO(server_with_quiet_stream) {
  Serve(ReadFeed, [](grpc::Server& server) { server.Wait(); });
}

}  // namespace
