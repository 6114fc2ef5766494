// Expat is loaded on first use, like libcurl. Linking it would slow every hit, and Ubuntu's static
// copy cannot go into a shared library.
#include "remote/xml.hpp"

#if __has_include(<expat.h>)
#include <expat.h>

#include <memory>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "remote/libraries.hpp"

#define EXPAT(name) reinterpret_cast<decltype(&(name))>(dlsym(expat, #name))

const bool gcache::remote::can_read_xml = true;

std::string gcache::remote::xml_element(std::string_view document, std::string_view name) {
  // So a plain web server's error page does not need the library.
  if (!contains(document, "<" + std::string(name))) return {};
  static void* const expat = load_library("libexpat.so.1", "S3 needs", "libexpat1");
  struct Search {
    std::string_view name;
    bool is_inside = false;
    std::string text = {};
  } search{name};
  const auto on_start = [](void* data, const char* element, const char**) {
    auto& own = *static_cast<Search*>(data);
    own.is_inside = element == own.name && own.text.empty();
  };
  const auto on_end = [](void* data, const char*) {
    static_cast<Search*>(data)->is_inside = false;
  };
  const auto on_text = [](void* data, const char* text, int size) {
    auto& own = *static_cast<Search*>(data);
    if (own.is_inside) own.text.append(text, static_cast<std::size_t>(size));
  };
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(
      EXPAT(XML_ParserCreate)(nullptr), EXPAT(XML_ParserFree));
  if (!parser) throw std::bad_alloc();
  EXPAT(XML_SetUserData)(parser.get(), &search);
  EXPAT(XML_SetElementHandler)(parser.get(), on_start, on_end);
  EXPAT(XML_SetCharacterDataHandler)(parser.get(), on_text);
  // S3 sends white space to keep a connection alive, but XML allows none before its declaration.
  document.remove_prefix(document.find('<'));
  EXPAT(XML_Parse)(parser.get(), document.data(), static_cast<int>(document.size()), XML_TRUE);
  return search.text;
}
#else
const bool gcache::remote::can_read_xml = false;
std::string gcache::remote::xml_element(std::string_view, std::string_view) { return {}; }
#endif
