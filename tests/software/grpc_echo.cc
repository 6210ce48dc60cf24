// A gRPC server that returns each message, and its clients.
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <future>

#include "echo_main.h"

namespace {

class Echo : public grpc::ServerGenericBidiReactor {
 public:
  Echo() { StartRead(&message_); }

 private:
  void OnReadDone(bool is_read) override {
    if (!is_read) return Finish(grpc::Status::CANCELLED);
    StartWriteAndFinish(&message_, {}, grpc::Status::OK);
  }
  void OnDone() override { delete this; }

  grpc::ByteBuffer message_;
};

class EchoService : public grpc::CallbackGenericService {
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* /*context*/) override {
    return new Echo;
  }
};

void Serve(const std::string& address, const std::function<void()>& run) {
  // That service is synchronous, so the server has both kinds of thread pool.
  grpc::EnableDefaultHealthCheckService(true);
  EchoService service;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort(address, grpc::InsecureServerCredentials())
                          .RegisterCallbackGenericService(&service)
                          .BuildAndStart();
  run();
  server->Shutdown();
}

bool IsAnswered(grpc::GenericStub& stub, const std::string& method, const std::string& text) {
  const grpc::Slice slice(text);
  const grpc::ByteBuffer request(&slice, 1);
  grpc::ByteBuffer reply;
  grpc::ClientContext context;
  const auto is_ok = std::make_shared<std::promise<bool>>();
  stub.UnaryCall(&context, method, {}, &request, &reply,
                 [is_ok](const grpc::Status& status) { is_ok->set_value(status.ok()); });
  return is_ok->get_future().get() && reply.Length() > 0;
}

int Call(const std::string& address, int count) {
  grpc::ChannelArguments direct;
  direct.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  grpc::GenericStub stub(
      grpc::CreateCustomChannel("ipv4:" + address, grpc::InsecureChannelCredentials(), direct));
  int answered = 0;
  for (int i = 0; i < count; ++i) {
    answered += IsAnswered(stub, "/demo.Echo/Say", std::to_string(i)) &&
                IsAnswered(stub, "/grpc.health.v1.Health/Check", "");
  }
  return answered;
}

}  // namespace

int main(int argc, char** argv) { return EchoMain({argv + 1, argv + argc}, Serve, Call); }
