// The functions of OpenSSL that TLS to Redis needs. They are the same in 1.1 and 3.
#pragma once

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "libwaitgraph/util/optional_library.h"

namespace waitgraph {

struct OpenSsl {
  // Loads it at the first call.
  static const OpenSsl& Get() {
    static const OpenSsl openssl;
    return openssl;
  }

  OptionalLibrary library{{"libssl.so.3", "libssl.so.1.1"},
                          "rediss:// needs OpenSSL, so install libssl3 or openssl-libs"};
  WAITGRAPH_IMPORT(ERR_clear_error);
  WAITGRAPH_IMPORT(ERR_peek_error);
  WAITGRAPH_IMPORT(ERR_reason_error_string);
  WAITGRAPH_IMPORT(SSL_CTX_free);
  WAITGRAPH_IMPORT(SSL_CTX_load_verify_locations);
  WAITGRAPH_IMPORT(SSL_CTX_new);
  WAITGRAPH_IMPORT(SSL_CTX_set_default_passwd_cb);
  WAITGRAPH_IMPORT(SSL_CTX_set_default_verify_paths);
  WAITGRAPH_IMPORT(SSL_CTX_set_verify);
  WAITGRAPH_IMPORT(SSL_CTX_use_PrivateKey_file);
  WAITGRAPH_IMPORT(SSL_CTX_use_certificate_chain_file);
  WAITGRAPH_IMPORT(SSL_connect);
  WAITGRAPH_IMPORT(SSL_ctrl);
  WAITGRAPH_IMPORT(SSL_free);
  WAITGRAPH_IMPORT(SSL_get0_param);
  WAITGRAPH_IMPORT(SSL_get_verify_result);
  WAITGRAPH_IMPORT(SSL_new);
  WAITGRAPH_IMPORT(SSL_read);
  WAITGRAPH_IMPORT(SSL_set1_host);
  WAITGRAPH_IMPORT(SSL_set_fd);
  WAITGRAPH_IMPORT(SSL_write);
  WAITGRAPH_IMPORT(TLS_client_method);
  WAITGRAPH_IMPORT(X509_VERIFY_PARAM_set1_ip_asc);
  WAITGRAPH_IMPORT(X509_verify_cert_error_string);
};

}  // namespace waitgraph
