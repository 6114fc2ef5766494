# CPack runs this for each kind of package, once the files are staged.
execute_process(COMMAND ${CPACK_GCACHE_FINISH}
                ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX} ${CPACK_GCACHE_LINKED}
                COMMAND_ERROR_IS_FATAL ANY)
