#include "remote/http.hpp"

#include <curl/curl.h>
#include <dlfcn.h>
#include <strings.h>

#include <algorithm>
#include <thread>

#include "base/errors.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"

#define CURL_FUNCTION(name) reinterpret_cast<decltype(&(name))>(dlsym(libcurl(), #name))

namespace gcache::remote {
namespace {

constexpr std::size_t max_kept_text = 16 << 10;
constexpr std::size_t max_etag_bytes = 200;
constexpr long least_bytes_a_second = 1024;
constexpr std::chrono::milliseconds first_pause{100};

void* libcurl() {
  static void* const library = [] {
    void* opened = dlopen("libcurl.so.4", RTLD_LAZY | RTLD_LOCAL);
    if (opened == nullptr) throw Error("URLs need libcurl.so.4; install it (the package libcurl4)");
    reinterpret_cast<decltype(&curl_global_init)>(dlsym(opened, "curl_global_init"))(
        CURL_GLOBAL_DEFAULT);
    return opened;
  }();
  return library;
}

// One attempt. libcurl calls it back from C, so what is thrown there is kept for later.
class Exchange {
 public:
  Exchange(CURL* handle, const Address& address, const HttpRequest& request,
           std::chrono::milliseconds patience)
      : handle_(handle), request_(request) {
    CURL_FUNCTION(curl_easy_reset)(handle);
    set(CURLOPT_URL, address.url.c_str());
    set(CURLOPT_USERAGENT, "gcache");
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(patience.count()));
    set(CURLOPT_LOW_SPEED_LIMIT, least_bytes_a_second);
    set(CURLOPT_LOW_SPEED_TIME,
        static_cast<long>(std::chrono::ceil<std::chrono::seconds>(patience).count()));
    if (!address.certificates.empty()) set(CURLOPT_CAINFO, address.certificates.c_str());
    choose_method(address);
    authenticate(address);
    for (const std::string& header : request.headers) add_header(header);
    set(CURLOPT_HTTPHEADER, headers_.get());
    set_callbacks();
  }

  CURLcode run() {
    const CURLcode result = CURL_FUNCTION(curl_easy_perform)(handle_);
    if (failure_) std::rethrow_exception(failure_);
    note_status();
    return result;
  }

  HttpReply reply;

 private:
  template <class Value>
  void set(CURLoption option, Value value) const {
    static const auto set_option = CURL_FUNCTION(curl_easy_setopt);
    if (set_option(handle_, option, value) != CURLE_OK)
      throw Error("this libcurl lacks an option that gcache needs; install 7.88 or later");
  }

  void add_header(const std::string& line) {
    headers_.reset(CURL_FUNCTION(curl_slist_append)(headers_.release(), line.c_str()));
  }
  void note_status() {
    CURL_FUNCTION(curl_easy_getinfo)(handle_, CURLINFO_RESPONSE_CODE, &reply.status);
  }

  void choose_method(const Address& address) {
    const std::string_view method = request_.method;
    if (method != "GET") set(CURLOPT_CUSTOMREQUEST, request_.method);
    // libcurl keeps a password and a bearer token from other hosts, but not S3's session token.
    if (method == "GET" && !address.is_s3()) {
      set(CURLOPT_FOLLOWLOCATION, 1L);
      set(CURLOPT_MAXREDIRS, 5L);
      set(CURLOPT_REDIR_PROTOCOLS_STR, address.url.starts_with("https") ? "https" : "http,https");
    }
    if (!is_any_of(method, {"PUT", "POST"})) return;
    set(CURLOPT_UPLOAD, 1L);
    const std::uint64_t size =
        request_.file != nullptr ? request_.file->stamp().size : request_.bytes.size();
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(size));
    // Waiting for a go-ahead costs a round trip, and only a large body is worth sparing. To drop
    // the Expect header would break S3's signature, which libcurl 7.88 extends to the dropped
    // header.
    if (size < 1 << 20) set(CURLOPT_EXPECT_100_TIMEOUT_MS, 0L);
  }

  void authenticate(const Address& address) {
    if (!address.is_s3() && !address.token.empty())
      add_header("Authorization: Bearer " + address.token);
    if (address.access_key.empty()) return;
    set(CURLOPT_AWS_SIGV4, ("aws:amz:" + address.region + ":s3").c_str());
    set(CURLOPT_USERNAME, address.access_key.c_str());
    set(CURLOPT_PASSWORD, address.secret_key.c_str());
    add_header("x-amz-content-sha256: " + to_hex(view(sha256(request_.bytes))));
    if (!address.token.empty()) add_header("x-amz-security-token: " + address.token);
  }

  template <std::size_t (Exchange::*Step)(char*, std::size_t)>
  static std::size_t call_back(char* bytes, std::size_t size, std::size_t count, void* self) {
    auto& exchange = *static_cast<Exchange*>(self);
    try {
      return (exchange.*Step)(bytes, size * count);
    } catch (...) {
      exchange.failure_ = std::current_exception();
      return CURL_READFUNC_ABORT;
    }
  }

  void set_callbacks() {
    set(CURLOPT_READFUNCTION, &call_back<&Exchange::give_body>);
    set(CURLOPT_HEADERFUNCTION, &call_back<&Exchange::take_header>);
    set(CURLOPT_WRITEFUNCTION, &call_back<&Exchange::take_body>);
    set(
        CURLOPT_SEEKFUNCTION, +[](void* self, curl_off_t offset, int) {
          static_cast<Exchange*>(self)->given_ = static_cast<std::uint64_t>(offset);
          return CURL_SEEKFUNC_OK;
        });
    for (const CURLoption option :
         {CURLOPT_READDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA, CURLOPT_SEEKDATA})
      set(option, this);
  }

  std::size_t give_body(char* bytes, std::size_t most) {
    const std::size_t size = request_.file != nullptr
                                 ? request_.file->read_at(given_, most).copy(bytes, most)
                                 : request_.bytes.copy(bytes, most, given_);
    given_ += size;
    if (request_.progress)
      request_.progress(
          given_, request_.file != nullptr ? request_.file->stamp().size : request_.bytes.size());
    return size;
  }

  std::size_t take_header(char* bytes, std::size_t size) {
    const std::string_view line(bytes, size);
    if (line.starts_with("HTTP/")) reply.etag.clear();
    if (size > 5 && size < max_etag_bytes && strncasecmp(bytes, "etag:", 5) == 0) {
      std::string tag(line.substr(5));
      std::erase_if(tag,
                    [](char letter) { return letter <= ' ' || letter == '<' || letter == '&'; });
      if (!tag.starts_with("W/")) reply.etag = tag;
    }
    return size;
  }

  std::size_t take_body(char* bytes, std::size_t size) {
    note_status();
    if (!reply.succeeded() || !request_.sink) {
      // An error page without an end must not hold us.
      return reply.text.append(bytes, size).size() <= max_kept_text ? size : 0;
    }
    request_.sink({bytes, size});
    taken_ += size;
    curl_off_t total = 0;
    CURL_FUNCTION(curl_easy_getinfo)(handle_, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    if (request_.progress && total > 0)
      request_.progress(taken_, static_cast<std::uint64_t>(total));
    return size;
  }

  CURL* handle_;
  const HttpRequest& request_;
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr,
                                                              CURL_FUNCTION(curl_slist_free_all)};
  std::uint64_t given_ = 0;
  std::uint64_t taken_ = 0;
  std::exception_ptr failure_;
};

bool may_pass(CURLcode result, long status) {
  if (result == CURLE_OK)
    return status == 408 || status == 429 || (status >= 500 && status <= 504 && status != 501);
  return result != CURLE_PEER_FAILED_VERIFICATION && result != CURLE_SSL_CACERT_BADFILE &&
         result != CURLE_URL_MALFORMAT && result != CURLE_TOO_MANY_REDIRECTS &&
         result != CURLE_UNSUPPORTED_PROTOCOL;
}

}  // namespace

std::string HttpReply::element(const std::string& name) const {
  const std::size_t start = text.find("<" + name + ">");
  if (start == std::string::npos) return {};
  const std::string rest = text.substr(start + name.size() + 2);
  return rest.substr(0, rest.find('<'));
}

Http::Http(std::chrono::milliseconds patience, int attempts)
    : handle_(CURL_FUNCTION(curl_easy_init)(), CURL_FUNCTION(curl_easy_cleanup)),
      patience_(patience),
      attempts_(attempts) {
  if (!handle_) throw Error("libcurl did not start");
}

HttpReply Http::send(const Address& address, const HttpRequest& request) {
  std::chrono::milliseconds pause = first_pause;
  for (int attempt = 1;; ++attempt, pause *= 3) {
    if (request.restart) request.restart();
    Exchange exchange(handle_.get(), address, request, patience_);
    CURLcode result = exchange.run();
    if (exchange.reply.text.size() > max_kept_text) result = CURLE_OK;
    if (attempt < attempts_ && may_pass(result, exchange.reply.status)) {
      std::this_thread::sleep_for(pause);
    } else if (result == CURLE_OK) {
      return std::move(exchange.reply);
    } else {
      // Not libcurl's longer message, which can quote a proxy's password.
      throw Error("the transfer with " + address.shown +
                  " failed: " + CURL_FUNCTION(curl_easy_strerror)(result) +
                  (result == CURLE_PEER_FAILED_VERIFICATION
                       ? "; name your own authority in CURL_CA_BUNDLE"
                   : result == CURLE_URL_MALFORMAT ? "; a password in it has to be percent-encoded"
                                                   : ""));
    }
  }
}

void throw_refusal(const char* action, const Address& address, const HttpReply& reply) {
  // Nothing else of the body, where S3 repeats the credentials.
  const std::string code(identifier_at_start_of(reply.element("Code")).substr(0, 40));
  std::string advice;
  if (reply.status == 401 || reply.status == 403) {
    advice = address.is_s3() ? "; check the AWS_* variables, and that they may also list the bucket"
                             : "; check GCACHE_TOKEN or the password, and what it may do";
  } else if (reply.status / 100 == 3) {
    advice = address.is_s3() ? "; set AWS_REGION to the bucket's"
                             : "; writes follow no redirect, so name its target";
  } else if (!address.is_s3() && (reply.status == 405 || reply.status == 501)) {
    advice = "; the server has to take PUT";
  } else if (reply.status == 413) {
    advice = "; raise the server's limit on the size of a body";
  }
  throw Error(std::string("cannot ") + action + " " + address.shown + ": the server answers " +
              std::to_string(reply.status) + (code.empty() ? "" : " " + code) + advice);
}

std::string condition_for(const std::string& etag) {
  return etag.empty() ? "If-None-Match: *" : "If-Match: " + etag;
}

}  // namespace gcache::remote
