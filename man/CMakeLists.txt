find_program(GCACHE_LOWDOWN lowdown)
if(NOT GCACHE_LOWDOWN)
  message(STATUS "Found no lowdown, so no man pages are built")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.md)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM LAST_ONLY page)
  string(REGEX MATCH "^(.*)\\.([0-9])$" page ${page})
  add_custom_command(OUTPUT ${page} DEPENDS ${source} VERBATIM
    COMMAND ${GCACHE_LOWDOWN} -s -Tman --out-no-smarty --parse-no-super -M title=${CMAKE_MATCH_1}
            -M section=${CMAKE_MATCH_2} "-Msource=gcache ${PROJECT_VERSION}" -o ${page} ${source}
    # A hyphen at the end of a line would change a command, and lowdown does not indent examples.
    COMMAND sed -i -e "/^\\.TH /a .nr HY 0\\n.nh" -e "/^\\.EX$/i .RS 4" -e "/^\\.EE$/a .RE" ${page})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page}
          DESTINATION ${CMAKE_INSTALL_MANDIR}/man${CMAKE_MATCH_2})
  list(APPEND pages ${page})
endforeach()
add_custom_target(gcache_manual ALL DEPENDS ${pages})
