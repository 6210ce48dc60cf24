// A Poco HTTP server that returns each request's path, and its clients.
#include <Poco/Net/HTTPClientSession.h>
#include <Poco/Net/HTTPRequestHandler.h>
#include <Poco/Net/HTTPRequestHandlerFactory.h>
#include <Poco/Net/HTTPServer.h>
#include <Poco/Net/HTTPServerRequest.h>
#include <Poco/Net/HTTPServerResponse.h>
#include <Poco/ThreadPool.h>

#include "echo_main.h"

namespace {

using namespace Poco::Net;

class PathHandler : public HTTPRequestHandler {
  void handleRequest(HTTPServerRequest& request, HTTPServerResponse& response) override {
    response.sendBuffer(request.getURI().data(), request.getURI().size());
  }
};

class PathHandlers : public HTTPRequestHandlerFactory {
  HTTPRequestHandler* createRequestHandler(const HTTPServerRequest& /*request*/) override {
    return new PathHandler;
  }
};

void Serve(const std::string& address, const std::function<void()>& run) {
  Poco::ThreadPool pool(2, 8);
  HTTPServer server(new PathHandlers, pool, ServerSocket(SocketAddress(address)),
                    new HTTPServerParams);
  server.start();
  run();
  server.stopAll();
  pool.joinAll();
}

int Call(const std::string& address, int count) try {
  int answered = 0;
  for (int i = 0; i < count; ++i) {
    HTTPClientSession session{SocketAddress(address)};
    HTTPRequest request(HTTPRequest::HTTP_GET, "/" + std::to_string(i));
    session.sendRequest(request);
    HTTPResponse response;
    std::string body;
    session.receiveResponse(response) >> body;
    answered += body == request.getURI();
  }
  return answered;
} catch (const Poco::Exception& error) {
  std::fprintf(stderr, "%s\n", error.displayText().c_str());
  return 0;
}

}  // namespace

int main(int argc, char** argv) { return EchoMain({argv + 1, argv + argc}, Serve, Call); }
